package controller

import (
	"context"

	"github.com/cueline-go/cueline/controller/internal/core"
)

func (d deps) gatherContext(ctx context.Context, e core.GatherContext) core.Context {
	return core.Context{Text: e.Checks + d.files.Describe(ctx)}
}
