// Gradio's server ends its stream of results when no call is left. If it accepts a call before the browser has read
// that end, Gradio's client opens no new stream, and the click seems lost. Such a stream is continued here.

{
  const plainFetch = window.fetch;
  const [accepted, completed] = [new Set(), new Set()];
  const isUnanswered = () => [...accepted].some((id) => !completed.has(id));

  function continued(request, first) {
    const reading = (response) => response.body.pipeThrough(new TextDecoderStream()).getReader();
    let [reader, rest] = [reading(first), ""];
    const messages = new ReadableStream({
      async start(controller) {
        for (let chunk; !(chunk = await reader.read()).done; ) {
          const parts = (rest + chunk.value).split("\n\n");
          rest = parts.pop();
          for (const part of parts) {
            const [, kind, id] = part.slice(0, 200).match(/"msg":"(\w+)"(?:,"event_id":"(\w+)")?/) ?? [];
            if (kind === "process_completed") completed.add(id);
            if (kind === "close_stream" && isUnanswered()) reader = reading(await plainFetch(request.clone()));
            else controller.enqueue(`${part}\n\n`);
          }
        }
        controller.close();
      },
    });
    return new Response(messages.pipeThrough(new TextEncoderStream()), first);
  }

  window.fetch = async (address, options) => {
    const url = String(address.url ?? address);
    const response = await plainFetch(address, options);
    if (response.ok && url.includes("/gradio_api/queue/join")) accepted.add((await response.clone().json()).event_id);
    return response.ok && url.includes("/gradio_api/queue/data") ? continued(new Request(address, options), response) : response;
  };
}
