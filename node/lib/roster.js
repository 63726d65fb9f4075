'use strict';

const addon = require('./addon');

/** So many of the newest stay listed even if the program has dropped them. */
const HELD = 16;

/**
 * The kernels of a GPU. Programs make them in loops and never destroy them, so it must not be what
 * keeps them, and their constants, alive.
 * @template {object} T
 */
class Roster {
  /** @type {T[]} */
  #newest = [];
  /** @type {(() => T | undefined)[]} */
  #older = [];
  #nextPruning = 64;

  /** @param {T} member */
  add(member) {
    if (this.#newest.push(member) <= HELD) return;
    this.#older.push(addon.weaken(/** @type {T} */ (this.#newest.shift())));
    if (this.#older.length < this.#nextPruning) return;
    this.#older = this.#older.filter((get) => get());
    this.#nextPruning = 2 * this.#older.length + 64;
  }

  /** @param {T} member */
  remove(member) {
    const at = this.#newest.indexOf(member);
    if (at >= 0) this.#newest.splice(at, 1);
    else this.#older = this.#older.filter((get) => get() !== member);
  }

  list() {
    return [...this.#older.flatMap((get) => get() ?? []), ...this.#newest];
  }

  /** Empties it, and gives those it had. */
  takeAll() {
    const members = this.list();
    [this.#older, this.#newest] = [[], []];
    return members;
  }
}

module.exports = { Roster };
