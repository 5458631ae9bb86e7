// The filters in force, each with a way to remove it.
import { button, el } from './dom.js';
import { formatRange } from './format.js';
import { threadLabel } from './owners.js';
import { setRange, setState } from './state.js';
import { toggleFilter } from './widgets.js';

/**
 * @param {string} text
 * @param {() => void} remove
 */
function chip(text, remove) {
  return button(`${text} ✕`, remove, { class: 'chip', title: `Remove: ${text}` });
}

/** @param {import('./types.js').Scene} scene */
export function filterChips({ state, selection }) {
  const { range, pick, stacks, problem, profile } = selection;
  const named = [...state.focus, ...state.exclude, ...state.hide];
  const warnings = [
    selection.isWidened && 'The range is widened to the page’s slices of time.',
    ...named.map((name) => stacks.idOf(name) < 0 && `${profile.name} has no function ${name}.`),
    named.length > 0 &&
      profile.pruning &&
      'Small stacks are pruned, and this filter cannot see all their frames.',
    problem,
  ];
  const [process, thread] = [pick?.processes[0], pick?.threads?.[0]];
  const processText = process ? `${process.name} (${process.pid})` : state.process;
  const children = state.children && !state.thread ? ' and children' : '';
  return [
    profile.selection &&
      el('code', { title: 'Given to the command that made this page' }, profile.selection),
    range && chip(formatRange(range), () => setRange(null)),
    range &&
      state.view === 'overview' &&
      button(state.magnify ? 'Show the whole run' : 'Magnify', () =>
        setState({ magnify: state.magnify ? '' : '1' }),
      ),
    state.process &&
      chip(`process ${processText}${children}`, () => setState({ process: '', thread: '' })),
    state.thread &&
      chip(`thread ${thread ? threadLabel(thread) : state.thread}`, () => setState({ thread: '' })),
    state.segment && chip(`segment ${state.segment}`, () => setState({ segment: '' })),
    .../** @type {const} */ (['focus', 'exclude', 'hide']).flatMap((filter) =>
      state[filter].map((name) =>
        chip(`${filter} ${stacks.labelOf(name)}`, () => toggleFilter(filter, name)),
      ),
    ),
    ...warnings.map((text) => text && el('span', { class: 'warning' }, text)),
  ];
}
