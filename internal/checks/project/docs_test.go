package project

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var root = os.DirFS("../../..")

// files returns the text of each file whose name has the suffix, with no line indented.
func files(t *testing.T, suffix string) map[string]string {
	if testing.Short() {
		t.Skip("no other build changes the text")
	}
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			text, err := fs.ReadFile(root, name)
			found[name] = indentation.ReplaceAllString(string(text), "")
			return err
		}
		return nil
	}))
	require.NotEmpty(t, found)
	return found
}

var (
	indentation = regexp.MustCompile(`(?m)^[ \t]+|\r`)
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	textBlock   = regexp.MustCompile("(?s)```text\n(.*?)```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	anyBlock    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	rule        = regexp.MustCompile(`\*\*([A-Z]\d+)\*\*`)
	citation    = regexp.MustCompile(`// Guarantees? ([A-Z]\d+(?:, [A-Z]\d+)*)`)
)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, target := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(text, ""), -1) {
			name := path.Join(path.Dir(page), cmp.Or(target[1], path.Base(page)))
			_, err := fs.Stat(root, name)
			if assert.NoError(t, err, page) && target[2] != "" {
				assert.Contains(t, anchors(pages[name]), target[2], "%s links to %s", page, name)
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return all
}

func TestGuaranteesAreThoseThatTestsCite(t *testing.T) {
	stated, cited := map[string]bool{}, map[string]bool{}
	for _, match := range rule.FindAllStringSubmatch(files(t, ".md")["docs/guarantees.md"], -1) {
		stated[match[1]] = true
	}
	for _, source := range files(t, ".go") {
		for _, match := range citation.FindAllStringSubmatch(source, -1) {
			for number := range strings.SplitSeq(match[1], ", ") {
				cited[number] = true
			}
		}
	}
	require.NotEmpty(t, stated)
	assert.Equal(t, stated, cited)
}
