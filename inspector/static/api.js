// The server's endpoints.

import { toQuery } from "impasto/dom.js";

export const filtersOf = ({ view, search, split, label, sort }) => ({ view, search, split, label, sort });

export async function ask(path, parameters = {}, method = "GET") {
  const response = await fetch(`api/${path}?${toQuery(parameters)}`, { method }).catch(() => {
    throw new Error("The inspector has stopped. Start it again, and this page will carry on.");
  });
  const answer = await response.json().catch(() => ({ error: `The inspector failed with status ${response.status}.` }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}
