package report

// Fence returns untrusted text as a Markdown code block, in which it stays text.
func Fence(text string) string { return renderMarkdown(page{verbatim{text: text}}) }
