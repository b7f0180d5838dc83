// ANTHROPIC_API_KEY=... node anthropic.js MODEL

import Anthropic from "@anthropic-ai/sdk";
import { anthropicResult, anthropicTools } from "toolsift/anthropic";
import { prompt, sift } from "./tools.js";

const client = new Anthropic();
const model = process.argv[2] ?? "claude-sonnet-4-5";
const tools = anthropicTools(sift);
/** @type {Anthropic.MessageParam[]} */
const messages = [{ role: "user", content: prompt }];

for (let turn = 0; turn < 10; turn++) {
  const { content } = await client.messages.create({ model, max_tokens: 1024, tools, messages });
  for (const block of content) if (block.type === "text") console.log(block.text);
  const uses = content.filter((block) => block.type === "tool_use");
  if (uses.length === 0) break;
  const results = await Promise.all(uses.map((use) => anthropicResult(sift, use)));
  messages.push({ role: "assistant", content }, { role: "user", content: results });
}
sift.close();
