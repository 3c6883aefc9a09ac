/** The shapes that pass between the server, the host, the stimulus renderers and the question widgets. */

export interface Option {
  value: string;
  label: string;
  symbol: string;
  /** One of the step's pictures, which is shown in place of the label. */
  picture: string;
}

export interface Question<Format = { kind: string }> {
  key: string;
  /** What a lab's own page calls it. Other steps' questions have none. */
  name?: string;
  /** Whether its ends or options stand for the stimulus's places, which run from left to right in any language. */
  follows_the_places?: boolean;
  html_above: string;
  prompt: string;
  required: boolean;
  format: Format;
}

interface Heading {
  position: number;
  section: string;
  title: string;
  /** Opens this step's pictures and video, and nothing else. */
  media_key: string;
  round: { number: number; of: number } | null;
  /** Whether its words run as the study's language does, whatever their own script. */
  has_study_direction: boolean;
}

export interface Page extends Heading {
  /** The text before the stimulus, and the text after it. */
  html_above: string;
  html: string;
  stimulus: { kind: string } | null;
  plays: number;
  playback: "play" | "step";
  time_limit_s: number | null;
}

export interface Step extends Page {
  questions: Question[];
  attempt: number;
  /** Its tries are null if unlimited. A wrong one leads back to the instructions from the index `back_to` on. */
  quiz: { tries: number | null; instructions: Page[]; back_to: number } | null;
  /** The cut of the step before, which it plays on from. */
  from: number;
  /** The next step's files, if they give nothing away. */
  ahead: string[];
}

export interface End {
  outcome: string;
  completion_code: string;
  /** The way back to the platform: an address to go to, or to post the form to. */
  exit: { url: string; form: Record<string, string> | null } | null;
  withdrawn: boolean;
  /** Who runs the study, if it says. */
  contact: string;
}

export interface Reveal extends Heading {
  stimulus: { kind: string };
  /** The cut, where the reveal starts playing. */
  from: number;
}

/** The screen that asked a question, where a scenario has several. */
export interface AskedOn {
  position: number;
  round: Heading["round"];
  /** Where its film or sound stopped, if it had one. */
  stopped: string;
}

export interface Feedback {
  position: number;
  lines: { prompt: string; answer: string; truth: string; points: number; screen: AskedOn | null }[];
  /** Points for a right answer, and all so far. */
  most: number;
  total: number;
}

export interface Screen {
  /** The study's, in the version that this visit takes. */
  title: string;
  pool: "real" | "preview" | "simulated";
  steps_done: number;
  steps_total: number;
  reveal: Reveal | null;
  feedback: Feedback | null;
  step: Step | null;
  end: End | null;
}

export interface Submission {
  answers: { value: string; rt_ms: number | null }[];
  submit_ms: number | null;
  replays: number;
  focus_lost: number;
  stalls: number;
  pastes: number;
  translated: boolean;
  attempt: number;
  cut_short: "" | "timed_out" | "page_failed";
}

/** A step in progress, kept in the browser so that a reload loses none of it. */
export interface Draft extends Submission {
  position: number;
  watched: boolean;
  confirmed: boolean;
  plays_done?: number;
  /** When the time limit runs out, by the calendar's clock, so that a reload gains nothing. */
  deadline_ms?: number;
  /** Whether the instructions have been read again before this try at a quiz. */
  reread?: boolean;
  /** How often a lab's own page has been started, and the slots that it has answered. */
  starts?: number;
  by_page?: number[];
  /** Why the server refused the answers. */
  refusal?: string;
}

export interface RenderOptions {
  /** Jump from state to state, with nothing in between. */
  reducedMotion: boolean;
  /** The cut that a reveal, or a scenario's later step, plays on from. */
  from?: number;
  /** The folder of the step's files. Absent for a thumbnail. */
  mediaUrl?: string;
  /** Whether people step through it. */
  stepped?: boolean;
}

export interface Clip {
  element: HTMLMediaElement;
  url: string;
  /** What comes before this was seen on the step before. */
  from_s?: number;
  /** Brings what is shown around the picture up to this moment. */
  draw(time_s: number): void;
  /** Fetches what it needs besides the picture. It is tried again if it fails. */
  prepare(): Promise<void>;
}

export interface Timeline {
  start_ms: number;
  end_ms: number;
  draw(time_ms: number): void;
  /** Moments to wait at, for a stimulus that is always stepped through. */
  stops_ms?: number[];
  /** Moments to wait at, if the study asks for stepping. */
  moves_ms?: number[];
}

export interface Frames {
  count: number;
  /** Goes from one frame to another, and settles once that is in view. It is called again if it fails. */
  show(index: number, before: number, hasFailed?: boolean): Promise<void>;
  /** Whether the time that `show` takes is movement, which the next step may cut short, and not loading. */
  isAnimated?: boolean;
}

/** What `create` returns in stimuli/KIND.js. It keeps no time: the host asks it to draw each moment. */
export interface Rendering {
  element: HTMLElement;
  /** Absent if nothing moves. */
  timeline?: Timeline;
  /** Stepped through, in place of a timeline. */
  frames?: Frames;
  /** The address of a lab's own page, which the host runs in `element`. */
  ownPage?: string;
  /** Played by the host, in place of a timeline. */
  video?: Clip;
  /** Or several, one after another, each with its controls in its `holder`. */
  inTurn?: { clip: Clip; holder: HTMLElement }[];
  /** Whether it needs more of the card's width than the questions do. */
  isWide?: boolean;
  /** What happened after the cut, in words. */
  outcome?: string;
}

/** What `create` returns in questions/FORMAT.js. */
export interface Widget {
  element: HTMLElement;
  /** Empty if unanswered. */
  value(): string;
  restore(value: string): void;
  focus(): void;
  /** Why the present value cannot be sent, if it cannot. */
  problem?(): string;
  /** A value as the participant saw it. */
  describe?(value: string): string;
  /** Whether ↑ and ↓ stand for its options, as they do for moves. */
  hasArrows?: boolean;
}

export interface WidgetOptions {
  /** Unique in the page. The prompt's element has the id `${id}-prompt`. */
  id: string;
  /** The folder of the step's files. */
  mediaUrl: string;
  changed(): void;
  /** The answer was given by a shortcut, so focus should move on. */
  advance(): void;
}

export type Cell = [number, number];

export interface Episode {
  size: number;
  obstacles: Cell[];
  objects: Record<string, Cell>;
  path: Cell[];
  actions: string[];
  consumed: string | null;
}

export interface Maze {
  floor: string[];
  start: Cell;
  goals: Record<string, Cell>;
  keys: { at: Cell; colour: string }[];
  doors: { at: Cell; colour: string }[];
  reach: number;
  key_rule: "once" | "reuse" | "two" | "other";
  hidden: { at: Cell; could_hold: string[]; holds: string }[];
  actions: string[];
}
