package main

func Example() {
	main()
	// Output:
	// 3 seats are reserved, and 97 customers were refused
}
