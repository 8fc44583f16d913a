package openaiapi

import "net/http"

// Overflows says whether the server found the request too large, in any wording
// that is known.
func (e *ServerError) Overflows() bool {
	return e.Status == http.StatusRequestEntityTooLarge || e.Says(
		"context_length_exceeded",                // OpenAI, Azure
		"exceeds the context window",             // OpenAI
		"string_above_max_length",                // OpenAI, of one message
		"request too large",                      // OpenAI, Groq: more than a whole minute's tokens
		"maximum context length",                 // OpenRouter, vLLM, Mistral, DeepSeek
		"prompt is too long",                     // Anthropic
		"exceed context limit",                   // Anthropic, with the output limit
		"exceeds the maximum number of tokens",   // Gemini
		"input is too long",                      // Bedrock
		"maximum prompt length",                  // xAI
		"reduce the length of the messages",      // Groq, Cerebras
		"exceed_context_size_error",              // llama.cpp
		"exceeds the available context size",     // llama.cpp
		"than the context length",                // Ollama, LM Studio
		"exceeds the context length",             // Ollama
		"context length of only",                 // LM Studio
		"longer than the maximum model length",   // vLLM
		"longer than the model's context length", // SGLang
		"`max_new_tokens` must be",               // Text Generation Inference
		"max_prompt_tokens_exceeded",             // GitHub Copilot
		"exceeded model token limit",             // Moonshot
		"context window exceeds limit",           // MiniMax
		"range of input length should be",        // Alibaba
		"contextwindowexceeded",                  // LiteLLM
		"context length exceeded", "context_window_exceeded",
	)
}
