package vecsink

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	markdownCode    = regexp.MustCompile("(?s)```.*?```")
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readPages returns the text of every Markdown file, without its code blocks, by path.
func readPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || name == "dist"):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		text, err := os.ReadFile(name)
		pages[name] = markdownCode.ReplaceAllString(string(text), "")
		return err
	}))
	return pages
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(page string) []string {
	var anchors []string
	for _, heading := range markdownHeading.FindAllStringSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := readPages(t)
	require.Contains(t, pages, "docs/README.md")
	for name, text := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", name, link[1]) && anchor != "" {
				assert.Contains(t, anchorsOf(pages[target]), anchor, "%s links to %s", name, link[1])
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	pages := readPages(t)
	for name := range pages {
		page, inManual := strings.CutPrefix(name, "docs/")
		if inManual && page != "README.md" {
			assert.Contains(t, pages["docs/README.md"], "("+page+")")
		}
	}
}
