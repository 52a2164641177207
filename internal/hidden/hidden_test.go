package hidden_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/internal/hidden"
)

type secret = hidden.Field[int]

type config struct {
	Name string
	secret
}

func TestTheValueIsCopiedWithItsHolder(t *testing.T) {
	var original config
	assert.Zero(t, *hidden.Of(&original))
	*hidden.Of(&original) = 7
	copied := original
	*hidden.Of(&original.secret) = 8
	assert.Equal(t, 8, *hidden.Of(&original))
	assert.Equal(t, 7, *hidden.Of(&copied))
}

func TestTheHolderExportsNothingNew(t *testing.T) {
	assert.Zero(t, reflect.TypeFor[*config]().NumMethod())
	for _, field := range reflect.VisibleFields(reflect.TypeFor[config]()) {
		assert.Equal(t, field.Name == "Name", field.IsExported(), field.Name)
	}
}
