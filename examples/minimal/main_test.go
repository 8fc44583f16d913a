package main

func Example() {
	main()
	// Output: complete Hello.
}
