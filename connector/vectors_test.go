package connector

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFindVector(t *testing.T) {
	for _, c := range []struct {
		stored        []string
		name, unnamed string
		want          int
	}{
		{[]string{"", "title"}, "title", "", 1},
		{[]string{"title", ""}, "", "", 1},
		{[]string{"title", ""}, "default", "", 1},
		{[]string{"", "default"}, "default", "", 1},
		{[]string{"title", "embedding"}, "", "embedding", 1},
		{[]string{"title", "embedding"}, "default", "embedding", 1},
		{[]string{"title"}, "", "embedding", 0},
		{[]string{"title"}, "default", "", -1},
		{[]string{"title", "body"}, "", "", -1},
		{[]string{""}, "title", "", -1},
		{nil, "", "", -1},
	} {
		require.Equal(t, c.want, FindVector(c.stored, c.name, c.unnamed), "%+v", c)
	}
}
