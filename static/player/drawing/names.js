/** The names that come with the built-in stimuli. Nothing loads this file: it puts them in the catalogs. */

import { gettext_noop } from "./words.js";

// Colours.
gettext_noop("blue");
gettext_noop("green");
gettext_noop("orange");
gettext_noop("purple");
gettext_noop("red");
gettext_noop("yellow");
gettext_noop("pink");

// Actions.
gettext_noop("up");
gettext_noop("down");
gettext_noop("left");
gettext_noop("right");
gettext_noop("wait");
gettext_noop("take");
gettext_noop("take-up");
gettext_noop("take-right");
gettext_noop("take-down");
gettext_noop("take-left");
gettext_noop("unlock-up");
gettext_noop("unlock-right");
gettext_noop("unlock-down");
gettext_noop("unlock-left");
gettext_noop("finish");

// Pictures.
gettext_noop("house");
gettext_noop("tree");
gettext_noop("boat");
gettext_noop("flag");
gettext_noop("bell");
gettext_noop("moon");
gettext_noop("umbrella");
gettext_noop("box");
gettext_noop("basket");
gettext_noop("jar");
gettext_noop("bag");

// The parts of a clip.
gettext_noop("What happened next");
gettext_noop("Skipped ahead");

// Rescuers.
gettext_noop("Red");
gettext_noop("Green");
gettext_noop("Blue");
