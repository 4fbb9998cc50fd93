"""The theme. It uses the system's fonts, so that no page asks anything of another site."""

import gradio as gr

THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="slate",
    font=[gr.themes.Font(name) for name in ("system-ui", "Segoe UI", "Roboto", "sans-serif")],
    font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "Consolas", "monospace")],
).set(
    body_background_fill="var(--page)",
    body_background_fill_dark="var(--page)",
    block_background_fill="var(--card)",
    block_background_fill_dark="var(--card)",
    block_border_color="var(--line)",
    block_border_color_dark="var(--line)",
    border_color_primary="var(--line)",
    border_color_primary_dark="var(--line)",
    input_background_fill="var(--page)",
    input_background_fill_dark="var(--page)",
    button_primary_background_fill="#5b5bd6",
    button_primary_background_fill_dark="#5b5bd6",
    button_primary_background_fill_hover="#4a4ac0",
    button_primary_background_fill_hover_dark="#4a4ac0",
    button_primary_text_color_hover="white",
    button_primary_text_color_hover_dark="white",
    button_secondary_background_fill_hover="var(--line)",
    button_secondary_background_fill_hover_dark="var(--line)",
    button_secondary_background_fill="var(--wash)",
    button_secondary_background_fill_dark="var(--wash)",
    button_cancel_text_color="var(--problem)",
    button_cancel_text_color_dark="var(--problem)",
    button_cancel_text_color_hover="var(--problem)",
    button_cancel_text_color_hover_dark="var(--problem)",
    button_large_text_size="15px",
    block_radius="10px",
    button_large_radius="8px",
)
