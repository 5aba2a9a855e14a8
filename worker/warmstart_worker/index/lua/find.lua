-- Reads what Redis has under the keys of sessions, or the names of lists.
--
-- KEYS  1 sessions, 2 the filter, 3 the directory
-- ARGV  the keys or names
--
-- Returns for each its revision, its record, and, if it may be cold, its bucket of the directory.
local found = {}
for index, name in ipairs(ARGV) do
  local revision, record = revision_of(name, KEYS[1], KEYS[2], KEYS[3])
  local bucket = not record and revision ~= '' and redis.call('HGET', KEYS[3], bucket_of(hashed(name)))
  found[index] = { revision, record or '', bucket or '' }
end
return found
