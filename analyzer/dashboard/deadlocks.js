// Cycles of threads that wait for each other.
import { el } from './dom.js';
import { format, formatPlace } from './format.js';
import { threadLabel } from './owners.js';
import { card, functionLink, lockLink } from './widgets.js';

const FRAMES = 3;

/** @typedef {import('./types.js').Scene} Scene */

/**
 * @param {Scene} scene
 * @param {import('./types.js').StuckThread} stuck
 */
function stuckThread(scene, stuck) {
  const { stacks } = scene.selection;
  const own = stuck.stack.filter(
    ({ name }) => !scene.data.current.stacks.wrappers.includes(stacks.idOf(name)),
  );
  return el(
    'li',
    {},
    `${threadLabel(stuck)} holds `,
    stuck.holds.flatMap((name) => [lockLink(scene, name), ', ']),
    `and has waited ${format(stuck.wait_ns, 'ns')} for `,
    lockLink(scene, stuck.waits_for),
    (own.length ? own : stuck.stack)
      .slice(0, FRAMES)
      .flatMap(({ name, file, line }, i) => [
        i ? ' ← ' : ' in ',
        functionLink(scene, name, 'wait_ns'),
        el('small', {}, ` ${formatPlace(file, line)}`),
      ]),
  );
}

/** @param {Scene} scene */
export function deadlockCards(scene) {
  const { pick } = scene.selection;
  return scene.data.info.deadlocks
    .filter(({ pid }) => !pick || pick.processes.some((process) => process.pid === pid))
    .map(({ pid, threads }) =>
      card(
        `Deadlock in pid ${pid}, at the end of the run`,
        el(
          'ul',
          {},
          threads.map((stuck) => stuckThread(scene, stuck)),
        ),
      ),
    );
}
