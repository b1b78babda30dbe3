- id: termgate-check
  name: termgate check
  description: Check translations against the project's glossary.
  entry: termgate check
  language: python
  language_version: python3.14
  # A change to the glossary or to a source file bears on translations that the commit does not touch.
  pass_filenames: false
  files: '(?i)\.(g?mo|po|[a-z]*xliff|xlf|tmx|jsonc?|arb|ya?ml|xml|(xc)?strings(dict)?|properties|ftl|res[xw]|ts|tbx|[ct]sv|xlsx|toml|mdx?|markdown|x?html?|te?xt|docx|pptx|pdf|srt|vtt)$'
