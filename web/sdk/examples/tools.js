import { createToolSearch } from "toolsift";

/** @param {string} name */
const needs = (name) => ({ type: "object", properties: { [name]: { type: "string" } }, required: [name] });

// To use a relay's tools, put `connect(address, { token, mode: "on" })` here.
export const sift = await createToolSearch({
  mode: "on",
  tools: [
    {
      name: "get_weather",
      description: "Returns the current weather in a city.",
      inputSchema: needs("city"),
      execute: (/** @type {{ city: string }} */ { city }) => `It is 18 °C and clear in ${city}.`,
    },
    {
      name: "count_words",
      description: "Counts the words in a text.",
      inputSchema: needs("text"),
      execute: (/** @type {{ text: string }} */ { text }) => text.split(/\s+/).length,
    },
  ],
});

export const prompt = "What is the weather like in Lisbon?";
