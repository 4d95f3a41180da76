# What people decided about findings. Commit this folder. Delete an entry to take it back.
# The markers keep the entries of different branches apart, so that they merge.
format_version: 1
decisions:
  # [0]
  # [1]
  # [2]
  # [3]
  - id: D-a664ced3
    action: dismiss
    when: "2026-12-25T15:36:54.153Z"  # D-a664ced3
    who: "Reviewgate maintainers <maintainers@users.noreply.reviewgate.example>"
    reason: "The config's commands are shell lines by design. No text from an input reaches them."
    members:  # D-a664ced3
      - {fingerprint: "166bcbf1d6464d7c649c4cde1c26e895", id: bandit-166bcbf1, source: bandit, severity: high, claim: "subprocess call with shell=True identified, security issue.", rule: B602, tool: Bandit, path: reviewgate/services/process.py, line: 73, commit: "270b8cb741224772538333e115c0a2cdcc30d8c3", quote: "            child = subprocess.Popen(\n                command,"}  # D-a664ced3
  # [4]
  # [5]
  # [6]
  # [7]
  # [8]
  # [9]
  # [a]
  # [b]
  # [c]
  # [d]
  # [e]
  # [f]
