"""Tables, migrations, the inbox and work leases."""
