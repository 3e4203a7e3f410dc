"""From raw reviews to what people praise and fault."""
