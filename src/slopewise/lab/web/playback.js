/** Step, Back, Play and Reset, for a scene whose state has `step` and which says when to stop. */
import { button } from "./controls.js";

export class Playback {
  /** @type {symbol | null} Tells this press of Play from one before a pause. */
  #playing = null;

  /** The scene has `isLast` where it can go no further, and `isSettled` where Play should end.
   * @param {import("./figure.js").Figure} figure @param {() => void} reset */
  constructor(figure, reset = () => figure.reset(), stepped = () => {}) {
    this.figure = figure;
    this.reset = reset;
    this.stepped = stepped;
  }

  buttons() {
    const { figure } = this;
    const disabled = figure.scene.isLast;
    const toggle = this.#playing ? "pause" : "play";
    /** @param {() => void} act */
    const stopAnd = (act) => () => {
      this.#stop();
      act();
    };
    return [
      "div",
      { class: "buttons", "data-playing": Boolean(this.#playing) },
      button(
        figure.say("step"),
        stopAnd(() => this.#move(1)),
        { icon: "step", kind: "primary", disabled },
      ),
      button(
        figure.say("back"),
        stopAnd(() => this.#move(-1)),
        { icon: "back", disabled: !figure.state.step },
      ),
      button(figure.say(toggle), () => (this.#playing ? this.#stop() : this.#play()), {
        icon: toggle,
        kind: "toggle",
        disabled,
      }),
      button(figure.say("reset"), stopAnd(this.reset), { icon: "reset" }),
    ];
  }

  /** @param {number} by */
  #move(by) {
    const shown = this.figure.set({ step: Math.max(0, Number(this.figure.state.step) + by) });
    this.stepped();
    return shown;
  }

  /** The first steps are slow enough to follow; the long tail is not worth waiting for. */
  async #play() {
    const { figure } = this;
    const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const playing = Symbol();
    this.#playing = playing;
    figure.redraw();
    while (this.#playing === playing) {
      const pause = isCalm ? 700 : Math.max(25, 350 * 0.92 ** figure.shown.step);
      const paused = new Promise((resume) => setTimeout(resume, pause));
      await Promise.all([this.#move(1), paused]);
      const isOver = figure.scene.isLast || figure.scene.isSettled || figure.fault;
      if (this.#playing === playing && (isOver || !figure.isMounted)) this.#stop();
    }
  }

  #stop() {
    this.#playing = null;
    this.figure.redraw();
  }
}
