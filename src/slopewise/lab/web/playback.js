/** Step, Back, Play and Reset, for a scene whose state has `step` and which says when to stop. */
import { button } from "./controls.js";

export class Playback {
  #timer = 0;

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
    const toggle = this.#timer ? "pause" : "play";
    /** @param {() => void} act */
    const stopAnd = (act) => () => {
      this.#stop();
      act();
    };
    return [
      "div",
      { class: "buttons", "data-playing": Boolean(this.#timer) },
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
      button(figure.say(toggle), () => (this.#timer ? this.#stop() : this.#play()), {
        icon: toggle,
        kind: "toggle",
        disabled,
      }),
      button(figure.say("reset"), stopAnd(this.reset), { icon: "reset" }),
    ];
  }

  /** @param {number} by */
  #move(by) {
    this.figure.set({ step: Math.max(0, Number(this.figure.state.step) + by) });
    this.stepped();
    this.figure.redraw();
  }

  /** The first steps are slow enough to follow; the long tail is not worth waiting for. */
  #play() {
    const { figure } = this;
    const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const pause = isCalm ? 700 : Math.max(25, 350 * 0.92 ** figure.shown.step);
    this.#timer = setTimeout(() => {
      const isOver = figure.scene.isLast || figure.scene.isSettled || figure.fault;
      if (isOver || !figure.isMounted) this.#stop();
      else this.#play();
    }, pause);
    if (!figure.root.ariaBusy) this.#move(1);
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.figure.redraw();
  }
}
