package project

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var root = os.DirFS("../../..")

// files returns the text of each file whose name has the suffix, with no line indented.
func files(t *testing.T, suffix string) map[string]string {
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
	anyBlock    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]+)[)#]`)
	rule        = regexp.MustCompile(`\*\*([A-Z]\d+)\*\*`)
	citation    = regexp.MustCompile(`// Guarantees? ([A-Z]\d+(?:, [A-Z]\d+)*)`)
)

func TestCodeInTheManualIsCodeThatIsCompiled(t *testing.T) {
	sources, blocks := slices.Collect(maps.Values(files(t, ".go"))), 0
	for page, text := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			found := slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, block[1]) })
			assert.True(t, found, "%s has code that is in no Go file:\n%s", page, block[1])
		}
	}
	assert.Positive(t, blocks)
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for page, text := range files(t, ".md") {
		for _, target := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(text, ""), -1) {
			_, err := fs.Stat(root, path.Join(path.Dir(page), target[1]))
			assert.NoError(t, err, page)
		}
	}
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
