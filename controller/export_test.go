package controller

// Tree is what the simulation puts in place of the workspace.
type Tree = tree

// WithTree returns c with the simulation's workspace.
func (c Config) WithTree(t Tree) Config {
	c.simulated = t
	return c
}
