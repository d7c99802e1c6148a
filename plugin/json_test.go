package plugin_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/plugin"
)

func TestDecodeJSON(t *testing.T) {
	v, err := plugin.DecodeJSON([]byte(` {"a": 0, "big": 123456789012345678901, "list": [ 1 , 1.50, true, null, {}], "text": "\u00e9\n", "a": -1} `))
	require.NoError(t, err)
	require.Equal(t, `{"a":-1,"big":123456789012345678901,"list":[1,1.5,true,null,{}],"text":"é\n"}`, v.Text())
	list, _ := v.Get("list")
	require.Equal(t, "1.50", list.Items()[1].Literal())

	for _, invalid := range []string{"", "{", "[1,]", "01", "1 2", "NaN", `{"a" 1}`} {
		_, err := plugin.DecodeJSON([]byte(invalid))
		require.Error(t, err, invalid)
	}
}
