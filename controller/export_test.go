package controller

// Tree is what the simulation puts in place of the workspace.
type Tree = tree

// WithTree returns c with the simulation's workspace.
func (c Config) WithTree(open func(root string) Tree) Config {
	c.simulated = open
	return c
}
