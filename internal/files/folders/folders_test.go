package folders

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyFilesWithinTheFoldersOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"lists/v1/names.csv", "lists-old/names.csv", "outside.csv"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(name), 0o600))
	}
	require.NoError(t, os.Symlink("v1/names.csv", "lists/current.csv"))
	require.NoError(t, os.Symlink("../outside.csv", "lists/out.csv"))
	require.NoError(t, os.Symlink("../lists-old", "lists/old"))
	allowed := Allowed{"lists/"}

	absolute, err := filepath.Abs("lists/v1/names.csv")
	require.NoError(t, err)
	for _, path := range []string{absolute, "lists/current.csv"} {
		file, err := allowed.Open(path)
		require.NoError(t, err)
		content, err := io.ReadAll(file)
		require.NoError(t, err)
		require.Equal(t, "lists/v1/names.csv", string(content))
		require.NoError(t, file.Close())
	}
	for path, cause := range map[string]string{
		"outside.csv": Key, "lists/../outside.csv": Key, "lists-old/names.csv": Key,
		"lists/out.csv": "escapes", "lists/old/names.csv": "escapes", "lists/v1": "not a regular file",
	} {
		_, err := allowed.Open(path)
		require.ErrorContains(t, err, cause, path)
	}
	_, err = allowed.Open("lists/missing.csv")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, Allowed{}.Check(absolute), Key)

	for _, path := range []string{"lists", "lists/v1"} {
		root, err := allowed.OpenRoot(path)
		require.NoError(t, err)
		require.NoError(t, root.Close())
	}
	_, err = allowed.OpenRoot("lists/old")
	require.ErrorContains(t, err, "escapes")
}
