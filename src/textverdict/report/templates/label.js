// Users' words reach the page through textContent alone. The score's markup is the server's, of numbers only.
const $ = (id) => document.getElementById(id);
const search = $("search"), editor = $("editor");
const tab = sessionStorage.tab ||= crypto.getRandomValues(new Uint32Array(2)).join("-");
const POLL_MS = 1000, WAITING_POLL_MS = 200, LONG_TEXT = 300;

let state = null;
let options = [];        // The rows of the list, each with a name, and perhaps a key, guessed or isNew.
let active = -1;         // This is the row that Enter takes.
let moved = false;       // The user has chosen that row with the arrows.
let picked = new Set();  // For sets of labels, those ticked so far. For a group, the texts left out.
let typed = new Set();   // Of the ticked labels, those that do not exist yet.
let saving = false, actions = 0, unsaved = false, editing = null, scoreShown = null;

const folded = (name) => name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
const searchable = (words) => folded(words).normalize("NFD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ");
const existing = (name) => state.labels.find((label) => folded(label.name) === folded(name));
const isGroup = () => state.card.kind === "group";
const takesSets = () => state.multilabel && state.card.kind === "text";
const identity = (card) => [card.kind, ...card.texts.map((text) => text.id)].join();

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

async function ask(path, action) {
  const token = sessionStorage.token;
  const response = await fetch(path, {
    method: action ? "POST" : "GET",
    headers: {"X-Textverdict-Tab": tab, "Content-Type": "application/json", ...(token && {Authorization: `Bearer ${token}`})},
    body: action && JSON.stringify(action),
  }).catch(() => {
    throw new Error("The server does not answer. Start the same command again, and this page carries on.");
  });
  const body = await response.json();
  if (response.status === 401 && $("sign-in").hidden) {
    $("sign-in").hidden = false;
    $("token").focus();
  }
  if (!response.ok) throw new Error(response.status === 401 && !token ? "" : body.detail);
  $("sign-in").hidden = true;
  return body;
}

function complain(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

// The page moves on only once the server has the action on disk.
async function act(action) {
  if (saving) return;
  saving = true;
  actions += 1;
  try {
    const next = await ask("actions", action);
    if (action.do === "rename" && picked.delete(action.old)) {
      picked.add(next.labels.find((label) => folded(label.name) === folded(action.new)).name);
    }
    unsaved = false;
    show(next, action.do !== "rename" && action.do !== "add_label");
  } catch (error) {
    unsaved = true;
    complain(`Not saved. ${error.message}`);
  } finally {
    saving = false;
  }
}

// Between actions only the side changes. The card and the keys must not move under the user's fingers.
async function refresh() {
  const before = actions;
  try {
    const next = saving ? null : await ask("state");
    if (!next || before !== actions) return;
    if (!state?.card.texts.length) return show(next, true);
    showSide(next);
    complain(unsaved ? "Your last action was not saved. Do it again." : "");
  } catch (error) {
    if (!unsaved) complain(error.message);
  }
}

async function poll() {
  await refresh();
  setTimeout(poll, state?.card.kind === "waiting" ? WAITING_POLL_MS : POLL_MS);
}

function show(next, afresh) {
  if (afresh || identity(next.card) !== identity(state.card)) {
    picked = new Set(next.multilabel ? next.card.guess?.chosen : []);
    typed = new Set();
  }
  state = next;
  $("page").hidden = false;
  complain("");
  showCard();
  showSide(state);
  searchFor("");
  search.focus({preventScroll: true});
}

function showCard() {
  const {card} = state, text = $("text");
  document.querySelector("main").className = card.random ? "random" : "";
  $("kind").textContent = {
    text: card.skipped_before ? "You skipped this text before"
      : card.random ? "Drawn at random to score the model, so there is no guess"
      : card.guess ? "The model's best guesses come first" : "The model has no guess yet",
    group: `A group of about ${Math.max(Math.round(100 * card.share), 1)}% of the texts · ${card.groups_left} left`,
    waiting: "One moment",
    done: "Done",
  }[card.kind];
  text.textContent = {
    text: card.texts[0]?.text,
    group: "",
    waiting: "Finding groups of similar texts…",
    done: "Every text has a label. Stop the server, and run compare on its folder.",
  }[card.kind];
  text.className = text.textContent.length > LONG_TEXT ? "long" : "";
  text.scrollTop = 0;
  search.placeholder = isGroup() ? "Name this group. A number leaves its text out"
    : state.labels.length > 9 ? `Type to search ${state.labels.length} labels, or to name a new one`
    : state.labels.length ? "Type to search, or to name a new label" : "Type a name for the first label";
  $("skip").lastChild.textContent = isGroup() ? "Discard" : "Skip";
  $("skip").hidden = !card.texts.length;
  $("leave").hidden = !isGroup() && card.kind !== "waiting";
  $("undo").disabled = !state.last;
  $("last").textContent = state.last || "";
}

function showSide({name, labelled, skipped, texts, model, warning, score}) {
  document.querySelector("h1").textContent = `Label ${name}`;
  $("labelled").textContent = labelled.toLocaleString("en");
  $("of").textContent = `of ${texts.toLocaleString("en")} labelled${skipped ? `, ${skipped} skipped` : ""}`;
  $("done").style.width = `${100 * labelled / texts}%`;
  $("model").textContent = `Model: ${model}. ${warning || ""}`;
  if (score !== scoreShown) $("score").innerHTML = scoreShown = score;
}

function searchFor(words) {
  if (search.value !== words) search.value = words;
  const name = words.trim(), wanted = searchable(name), guesses = state.card.guess?.likeliest || [];
  const place = (label) => (guesses.indexOf(label.name) + 1 || guesses.length + 1);
  const fit = (label) => {
    const own = searchable(label.name), parts = wanted.split(" ");
    const has = (text) => parts.every((part) => text.includes(part));
    const starts = parts.every((part) => ` ${own}`.includes(` ${part}`));
    return [folded(label.name) === folded(name), starts, has(own), has(searchable(label.description))].indexOf(true);
  };
  options = [...state.labels, ...[...typed].map((name) => ({name, description: "", isNew: true}))]
    .map((label) => ({...label, guessed: label.name === guesses[0], fit: name ? fit(label) : 0}))
    .filter((label) => label.fit >= 0)
    .sort((a, b) => a.fit - b.fit || place(a) - place(b));
  if (name && options[0]?.fit !== 0) {
    // A group most likely wants a name of its own, and a text one that exists.
    options.splice(isGroup() ? 0 : options.length, 0, {name, isNew: true, description: "add as a new label"});
  }
  if (!words && !isGroup()) {
    // Where the labels are digits, as stars are, each is its own key.
    const areDigits = options.every((option) => /^\d$/.test(option.name));
    options.forEach((option, row) => option.key = areDigits ? option.name : row < 9 ? `${row + 1}` : "");
  }
  active = name || (guesses.length && !takesSets()) ? 0 : -1;
  moved = false;
  $("options").scrollTop = 0;
  showOptions();
}

function showOptions() {
  $("options").replaceChildren(...options.map((option, row) => {
    const item = element("li", "", `${option.guessed ? "guessed" : ""} ${row === active ? "active" : ""}`);
    Object.assign(item, {id: `option-${row}`, role: "option", title: option.description, onclick: () => choose(option)});
    item.ariaSelected = row === active;
    if (takesSets()) item.ariaChecked = picked.has(option.name);
    item.append(
      element("kbd", option.key),
      element("bdi", option.name, "called"),
      element("bdi", option.description, "about soft small"),
      element("span", option.count ? option.count.toLocaleString("en") : "", "count soft small"),
    );
    return item;
  }));
  search.setAttribute("aria-activedescendant", active < 0 ? "" : `option-${active}`);
  if (moved) $(`option-${active}`).scrollIntoView({block: "nearest"});
  $("members").replaceChildren(...(isGroup() ? state.card.texts : []).map(({id, text}, row) => {
    const item = element("li", "", picked.has(id) ? "out" : "");
    item.append(element("kbd", row + 1), element("bdi", text));
    item.onclick = () => toggle(id);
    return item;
  }));
  $("picked").hidden = !takesSets();
  if (takesSets()) {
    const chips = [...picked].map((name) => element("bdi", name));
    $("picked").replaceChildren(...(chips.length ? chips : [element("span", "No label is ticked", "soft")]));
  }
  $("confirm").lastChild.textContent = takesSets() ? (active < 0 ? "Save" : "Tick") : isGroup() ? "Name" : "Choose";
  $("confirm").disabled = active < 0 && !takesSets();
  $("edit").disabled = !state.labels.length;
}

function toggle(member) {
  if (!picked.delete(member)) picked.add(member);
  showOptions();
}

function choose({name, isNew}) {
  const {card} = state, ids = card.texts.map((text) => text.id);
  if (isGroup()) return act({do: "name_group", shown: ids, chosen: ids.filter((id) => !picked.has(id)), name});
  if (!ids.length) return isNew && act({do: "add_label", name});
  if (!takesSets()) return act({do: "answer", text: ids[0], labels: [name], new: isNew ? [name] : []});
  if (isNew) typed.add(name);
  toggle(name);
  searchFor("");
}

function confirm() {
  if (options[active]) choose(options[active]);
  else if (takesSets()) act({do: "answer", text: state.card.texts[0].id, labels: [...picked], new: [...typed]});
}

function skip() {
  const ids = state.card.texts.map((text) => text.id);
  if (isGroup()) act({do: "name_group", shown: ids, chosen: [], name: null});
  else if (ids.length) act({do: "answer", text: ids[0], labels: null});
}

const undo = () => state.last && act({do: "undo"});
const leave = () => !$("leave").hidden && act({do: "leave_groups"});

function move(step) {
  if (!options.length) return;
  active = active < 0 && step < 0 ? options.length - 1 : (active + step + options.length) % options.length;
  moved = true;
  showOptions();
}

function edit() {
  editing = [options[active], ...options].find((option) => option && !option.isNew)?.name;
  if (!editing) return;
  $("editing").textContent = `Rename or merge ${editing}`;
  $("names").replaceChildren(...state.labels.filter(({name}) => name !== editing).map(({name}) => new Option("", name)));
  $("new-name").value = editing;
  showEffect();
  editor.showModal();
  $("new-name").select();
}

function showEffect() {
  const other = existing($("new-name").value);
  $("effect").textContent = other && other.name !== editing ? `Merge into ${other.name}` : "Rename";
}

function press(digit) {
  const member = isGroup() && state.card.texts[digit - 1], option = options.find(({key}) => key === digit);
  if (member) toggle(member.id);
  else if (option) choose(option);
}

function commandFor(event) {
  const {key} = event, isEmpty = !search.value, name = search.value.trim(), withControl = event.ctrlKey || event.metaKey;
  if (withControl && key === "z" && isEmpty) return undo;
  if (withControl || event.altKey) return null;
  if (key === "Enter") return event.shiftKey ? () => name && act({do: "add_label", name}) : confirm;
  if (key === "Escape") return isEmpty && !moved ? leave : () => searchFor("");
  if (key === "F2") return edit;
  if (!isEmpty) return null;
  return /^\d$/.test(key) ? () => press(key) : {ArrowLeft: undo, ArrowRight: skip}[key];
}

document.addEventListener("keydown", (event) => {
  const isElsewhere = editor.open || event.target.closest("#sign-in");
  const isPressingButton = event.target.closest("button") && ["Enter", " "].includes(event.key);
  if (!state || isElsewhere || isPressingButton || event.isComposing) return;
  const step = {ArrowUp: -1, ArrowDown: 1}[event.key], pages = {PageUp: -1, PageDown: 1}[event.key];
  const command = commandFor(event);
  if (step || pages || command) event.preventDefault();
  if (step) move(step);
  else if (pages) $("text").scrollBy(0, 0.85 * pages * $("text").clientHeight);
  // A key that is held down, or pressed before the next text shows, would answer a text unread.
  else if (command) event.repeat || saving || command();
  else if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) search.focus();
});

search.oninput = () => searchFor(search.value);
$("new-name").oninput = showEffect;
$("cancel").onclick = () => editor.close();
editor.onsubmit = () => void act({do: "rename", old: editing, new: $("new-name").value});
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  refresh();
};
for (const [id, command] of Object.entries({confirm, skip, undo, edit, leave})) {
  $(id).onclick = () => {
    search.focus();
    command();
  };
}
poll();
