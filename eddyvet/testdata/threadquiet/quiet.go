// want package:"routines: false, unbalanced: 1"

// Package threadquiet passes threadlib on, and has no routines either.
package threadquiet

import _ "cases/threadlib"
