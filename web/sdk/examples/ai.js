// AI_GATEWAY_API_KEY=... node ai.js MODEL

import { generateText, stepCountIs } from "ai";
import { aiToolSearch } from "toolsift/ai";
import { prompt, sift } from "./tools.js";

const model = process.argv[2] ?? "anthropic/claude-sonnet-4.5";
const { text } = await generateText({ model, prompt, stopWhen: stepCountIs(10), ...aiToolSearch(sift) });
console.log(text);
sift.close();
