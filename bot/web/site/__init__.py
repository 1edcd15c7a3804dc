"""The status site and its JSON. A visit reads the store, and asks GitHub only about access."""
