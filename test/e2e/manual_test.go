package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheConfigsInTheManualAreValid(t *testing.T) {
	wholeConfig := regexp.MustCompile("```json\n(\\{\n  \"connector\\.class\"[^`]*)```")
	pages, err := filepath.Glob("../../docs/*/*.md")
	require.NoError(t, err)
	configs := map[string]string{}
	for _, page := range append(pages, "../../docs/getting-started.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for i, block := range wholeConfig.FindAllSubmatch(text, -1) {
			configs[fmt.Sprintf("%s-%d.json", filepath.Base(page), i)] = string(block[1])
		}
	}
	require.Contains(t, configs, "getting-started.md-0.json")
	report := runAgainst(t, hangingUp(t), 0, "validate", "--strict", "-f", folderWith(t, configs))
	require.Contains(t, report.out, fmt.Sprintf("Checked %d connectors", len(configs)))
}
