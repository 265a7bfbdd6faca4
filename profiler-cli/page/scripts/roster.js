// The packed numbers of every thread.

import { member } from "./format.js";

/** @import { PackedRoster, Page } from "./data.js" */

const totalsOfAThread = 3;

/**
 * Reverses `packed` in `lookup.rs`.
 * @param {string} text
 * @param {number} index
 */
export function unpacked(text, index) {
  let code = 0;
  for (const letter of text.slice(3 * index, 3 * index + 3)) {
    code = 64 * code + (letter === "!" ? "\\" : letter).charCodeAt(0) - 63;
  }
  return code ? Number(`${1000 + ((code - 1) % 9000)}e${Math.floor((code - 1) / 9000) - 9}`) : 0;
}

/** @typedef {{rank: number, thread: number, start: number}} Member `start` is the index of its first value. */

export class Roster {
  /** @param {PackedRoster} packed */
  constructor(packed) {
    this.packed = packed;
    /** @type {Member[]} */
    this.members = [];
    const width = totalsOfAThread + packed.timers.length * packed.measures;
    for (const [firstRank, ranks, firstThread, threads] of packed.blocks) {
      for (let place = 0; place < ranks * threads; place += 1) {
        const [rank, thread] = [firstRank + Math.floor(place / threads), firstThread + (place % threads)];
        this.members.push({ rank, thread, start: this.members.length * width });
      }
    }
    this.hasWorkers = this.members.some(({ thread }) => thread > 0);
  }

  /**
   * Its work, its time in MPI, and its time spent on other threads.
   * @param {Member} who
   */
  totals({ start }) {
    return [0, 1, 2].map((place) => unpacked(this.packed.values, start + place));
  }

  /**
   * The exclusive value, and if there was room the inclusive one and the calls.
   * @param {Member} who
   * @param {number} column The timer's place in the roster's.
   */
  measures({ start }, column) {
    const { measures, values } = this.packed;
    const first = start + totalsOfAThread + column * measures;
    return Array.from({ length: measures }, (_, place) => unpacked(values, first + place));
  }

  /**
   * Another of its kind with the median load. Threads that hardly work, such as MPI's own, are not typical.
   * @param {Member} who
   */
  typical(who) {
    const others = this.members.filter((other) => other !== who);
    const alike = others.filter(({ thread }) => !thread === !who.thread);
    const loads = (alike.length ? alike : others).map((other) => {
      const [work, , threading] = this.totals(other);
      return { other, load: other.thread ? work : work + threading };
    });
    const most = loads.reduce((largest, { load }) => Math.max(largest, load), 0);
    const working = loads.filter(({ other, load }) => !other.thread || load >= 0.01 * most);
    return working.sort((a, b) => a.load - b.load).at((working.length - 1) >> 1)?.other;
  }

  /** @param {{rank: number, thread: number}} who */
  name({ rank, thread }) {
    const which = this.packed.sums_workers && thread ? ", all workers" : `, thread ${thread}`;
    return `${member.one} ${rank}${this.hasWorkers ? which : ""}`;
  }
}

/** @type {Roster[]} */
const openRosters = [];

/**
 * @param {Page} page
 * @param {number} metric
 */
export function rosterOf(page, metric) {
  return page.rosters[metric] ? (openRosters[metric] ??= new Roster(page.rosters[metric])) : undefined;
}
