// OPENAI_API_KEY=... node openai.js MODEL

import OpenAI from "openai";
import { openaiOutputs, openaiTools } from "toolsift/openai";
import { prompt, sift } from "./tools.js";

const client = new OpenAI();
const model = process.argv[2] ?? "gpt-5.4";
const tools = openaiTools(sift);

let response = await client.responses.create({ model, tools, input: prompt });
for (let turn = 0; turn < 10; turn++) {
  const input = await openaiOutputs(sift, response.output);
  if (input.length === 0) break;
  response = await client.responses.create({ model, tools, input, previous_response_id: response.id });
}
console.log(response.output_text);
sift.close();
