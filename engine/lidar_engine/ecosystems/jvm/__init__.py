"""What Maven and Gradle share: the compilers' output, and what a build did and did not reach."""
