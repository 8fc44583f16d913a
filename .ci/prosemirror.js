// The entry point of the editor bundle that the typing tests load.
export { baseKeymap } from "prosemirror-commands";
export { keymap } from "prosemirror-keymap";
export { schema } from "prosemirror-schema-basic";
export { EditorState } from "prosemirror-state";
export { EditorView } from "prosemirror-view";
