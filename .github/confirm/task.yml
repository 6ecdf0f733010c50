version: 1
name: confirm
networks:
  deps:
    allow: [go]
matrix:
  network: [none, deps]
steps:
  - run: echo 'Written in the sandbox.' >>README.md
