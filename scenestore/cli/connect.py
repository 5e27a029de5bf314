"""The command that lets Neo4j's own tools reach the store."""
