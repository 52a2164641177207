package main

func Example() {
	main()
	// Output:
	// ann: <nil>
	// bob: that seat is taken
	// bob, later: <nil>
}
