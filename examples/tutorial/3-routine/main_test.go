package main

func Example() {
	main()
	// Output:
	// "receipt for ann", <nil>
	// "", that seat is taken
	// "receipt for cat", <nil>
}
