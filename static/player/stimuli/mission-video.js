export { create } from "./video.js";
