// The calculator: from what is typed to what `heldout predict` gives.
const NO_VALUE = /^(|\.|#?n\.?\/?a\.?|null|nan|\?+)$/i;
const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const DAY = 86400000;

const shown = (x) => String(+x.toPrecision(4));

// Gives the box's value, which is NaN if it is missing, or else its fault.
function read(box, field) {
  const text = field.value.normalize("NFKC").trim().replace("\u2212", "-");
  if (field.validity.badInput) return { fault: "is not a whole date" };
  if (box.kind === "date") return { value: Date.parse(text) / DAY };
  if (box.kind === "choice") return { value: text === "" ? NaN : box.choices[+text][1] };
  const declared = box.missing.some((code) => code.toLowerCase() === text.toLowerCase());
  if (declared || NO_VALUE.test(text)) return { value: NaN };
  if (MAYBE_THOUSANDS.test(text)) {
    return { fault: `could be ${text.replace(",", ".")} or ${text.replace(",", "")}` };
  }
  const value = Number(text.replace(",", "."));
  if (!NUMBER.test(text) || !Number.isFinite(value)) return { fault: "is not a number" };
  return { value: box.codes.includes(value) ? NaN : value };
}

function outside(label, value, range) {
  if (!range || !(value < range[0] || value > range[1])) return [];
  return [`${label} is outside the development range, ${range.map(shown).join(" to ")}.`];
}

// Gives {faults}, each with the names of its boxes; or {lp, terms, notes}.
function predict(model, entries) {
  const labels = new Map(model.boxes.map((box) => [box.name, box.label]));
  const fault = (boxes, what) => ({ boxes, text: `${boxes.map((x) => labels.get(x)).join(", ")} ${what}.` });
  const faults = [...entries].flatMap(([name, own]) => (own.fault ? [fault([name], own.fault)] : []));
  if (faults.length) return { faults };
  const notes = model.boxes.flatMap((box) => outside(box.label, entries.get(box.name).value, box.range));

  const patient = new Map(entries);
  for (const { name, tree, positions } of model.derived) {
    let value = evaluate(tree, patient);
    if (positions && Number.isFinite(value)) value = new Map(positions).get(value) ?? -1;
    patient.set(name, { value });
  }

  const completed = new Map(patient);
  const needed = model.inputs.filter((input) => input.needed);
  const isMissing = (input) => Number.isNaN(patient.get(input.name).value);
  for (const input of model.inputs) {
    const { value } = patient.get(input.name);
    const empty = input.boxes.filter((name) => Number.isNaN(entries.get(name).value));
    const equation = model.imputation.find(({ name }) => name === input.name);
    notes.push(...outside(`${input.name}, as derived,`, value, input.range));
    if (!Number.isNaN(value)) {
      if (input.levels.length && !input.levels.includes(value)) {
        faults.push(fault(input.boxes, `gives a level of ${input.name} that the model never saw`));
      }
    } else if (input.needed && equation && !needed.every(isMissing)) {
      completed.set(input.name, imputed(equation, patient));
      notes.push(`${labels.get(input.name) ?? input.name} was imputed.`);
    } else if (input.needed) {
      faults.push(...(empty.length ? empty : input.boxes).map((name) => fault([name], "is missing")));
    }
  }
  if (faults.length) return { faults };

  const terms = [1, ...model.terms.map((term) => expected(term, completed))];
  const lp = terms.reduce((sum, term, j) => sum + model.coefficients[j] * term, 0);
  if (Number.isFinite(lp)) return { lp, terms, notes };
  const used = model.terms.filter((_, j) => !Number.isFinite(terms[j + 1])).flatMap(namesIn);
  const boxes = model.inputs.filter(({ name }) => used.includes(name)).flatMap((input) => input.boxes);
  return { faults: [fault([...new Set(boxes)], "has a value that the equation can't take")] };
}

// A prediction for each horizon, or the only one.
function predictions(model, lp, terms) {
  const byRule = (value) => evaluate(model.rule, new Map([["lp", { value }]]));
  if (!model.horizons.length) return [byRule(lp)];
  const competing = model.competing?.reduce((sum, beta, j) => sum + beta * terms[j], 0) ?? 0;
  const [own, other] = [lp, competing].map((x) => Math.exp(Math.min(x, 300)));
  return model.horizons.map(({ hazard, steps }) => {
    if (!steps) return byRule(lp + Math.log(hazard));
    return Math.min(1, own * steps.reduce((sum, [h, H, C]) => sum + h * Math.exp(-H * own - C * other), 0));
  });
}

function margin({ sd, root, t }, terms) {
  const parts = (root?.[0] ?? []).map((_, k) => terms.reduce((sum, x, j) => sum + x * root[j][k], 0));
  return t * Math.hypot(sd, ...parts);
}

for (const form of document.querySelectorAll(".calculator")) {
  const model = JSON.parse(form.dataset.model);
  const fields = [...form.querySelectorAll("input, select")];
  const output = form.querySelector("output");
  const remarks = form.querySelector(".remarks");
  const update = () => {
    // Cleared first, so that no failure leaves an old figure beside new values.
    output.textContent = remarks.textContent = output.dataset.prediction = output.dataset.upper = "";
    const entries = new Map(model.boxes.map((box, i) => [box.name, read(box, fields[i])]));
    const { faults = [], lp, terms, notes } = predict(model, entries);
    const untouched = fields.every((field) => field.value === "");
    model.boxes.forEach(({ name }, i) => {
      fields[i].ariaInvalid = !untouched && faults.some(({ boxes }) => boxes.includes(name));
    });
    if (faults.length) {
      output.textContent = untouched ? "Enter the patient's values." : "No prediction.";
      if (!untouched) remarks.textContent = [...new Set(faults.map(({ text }) => text))].join(" ");
      return;
    }
    const each = predictions(model, lp, terms);
    const worded = (x) => (model.percent ? `${(100 * x).toPrecision(3)}%` : shown(x));
    let text = each.map((x, i) => worded(x) + (model.horizons[i]?.when ?? "")).join(", ");
    if (model.interval) {
      const reach = margin(model.interval, terms);
      text += ` (95% prediction interval ${shown(lp - reach)} to ${shown(lp + reach)})`;
      output.dataset.upper = lp + reach;
    }
    output.dataset.prediction = each.join(" ");
    output.textContent = `${model.title}: ${text}`;
    remarks.textContent = notes.join(" ");
  };
  form.addEventListener("input", update);
  form.addEventListener("change", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A browser may put values back after the page has loaded, as on Back.
  window.addEventListener("pageshow", () => setTimeout(update));
  update();
}
