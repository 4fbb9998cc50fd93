// After a press on a button, something else may take the button's place. A second press must not reach it.

export const DOUBLE_PRESS_MS = 600;
const NEAR_PIXELS = 12;

// Enter on a button is a click too, always at the same position.
export function ignoreSecondClicks() {
  let last = null;
  const onClick = (event) => {
    const onButton = event.target.closest("button:not([role=radio])");
    const near = last && onButton && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < NEAR_PIXELS;
    const second = last && (event.detail > 1 || (near && event.timeStamp - last.timeStamp < DOUBLE_PRESS_MS));
    last = second || onButton ? event : null;
    if (!second) return;
    event.stopPropagation();
    event.preventDefault();
  };
  addEventListener("click", onClick, true);
  addEventListener("input", () => (last = null), true);
  addEventListener("keydown", ({ key }) => key === "Enter" || key === " " || (last = null), true);
}
