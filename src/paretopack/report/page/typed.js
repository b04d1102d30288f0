// Numbers as people type them, with a point or a comma.

// NaN for text that is no number. As on the page, a comma before exactly three digits groups them.
function numberIn(text) {
  if (/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text)) return Number(text.replaceAll(",", ""));
  if (/^[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})$/.test(text)) return Number(text.replaceAll(".", "").replace(",", "."));
  const joined = /^[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?$/.test(text) ? text.replace(/[ '’]/g, "") : text;
  return /^-?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(joined) ? Number(joined.replace(",", ".")) : NaN;
}

// Each gives what to tell the reader, or nothing. A price of 2,500 is as likely 2.5 as 2500, and 1.000 users are not 1.
const FAULTS = {
  amount: (value) => !(value >= 0) && "Give a number of 0 or more.",
  percent: (value) => !(value >= 0 && value <= 100) && "Give a number from 0 to 100.",
  count: (value, text) => (!(Number.isInteger(value) && value > 0) || /^\d+\.\d{3}$/.test(text)) && "Give a whole number of 1 or more.",
  price: (value, text) =>
    /^[1-9]\d{0,2},\d{3}$/.test(text)
      ? `Type ${text.replace(",", "")} or ${text.replace(",", ".")}.`
      : !(value > 0) && "Give a price above 0, such as 2.50.",
};

// The value is null where the field is empty or at fault.
function typed(input, kind) {
  const text = input.value.normalize("NFKC").trim().replace(kind === "percent" ? /\s*%$/ : "", "");
  const value = Number.isFinite(numberIn(text)) ? numberIn(text) : NaN;
  const fault = (text && FAULTS[kind](value, text)) || "";
  input.setCustomValidity(fault);
  return { value: text && !fault ? value : null, fault };
}

// A label's words, without those of its control.
const labelOf = (control) => control.labels[0].firstChild.textContent.trim();
