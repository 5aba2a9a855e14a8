-- Swaps in a new view, unless a newer one is there or the index it was read from has been replaced.
--
-- KEYS  1 view, 2 state, 3 stale namespaces, 4 listings, 5 insights, 6 a key that never exists
-- ARGV  1 namespace, 2 the revision and 3 the generation it was computed from, 4 the time, 5 the seconds it took,
--       6 what the view leaves out; then the view's fields and values
--
-- Returns 1 if a view at least this new is now being served.
local state = redis.call('HMGET', KEYS[2], 'revision', 'generation', 'view_revision')
local revision = tonumber(ARGV[2])
if revision > 0 and not state[1] then return 1 end -- the namespace was dropped
if tonumber(state[2] or 0) ~= tonumber(ARGV[3]) then return 0 end
if tonumber(state[3] or 0) > revision then return 1 end
redis.call('DEL', KEYS[6]) -- see essential.lua
redis.call('DEL', KEYS[5]) -- they may quote a session that has been forgotten since

-- The hash also holds users' own views, so the fields that the last shared view had are kept in one of their own.
local fields = {}
for field in string.gmatch(redis.call('HGET', KEYS[4], 'fields') or '', '%S+') do redis.call('HDEL', KEYS[1], field) end
for index = 7, #ARGV, 2 do
  redis.call('HSET', KEYS[1], ARGV[index], ARGV[index + 1])
  fields[#fields + 1] = ARGV[index]
end
redis.call('HSET', KEYS[4], '', ARGV[6], 'fields', table.concat(fields, ' '))
redis.call('HSET', KEYS[2], 'view_revision', ARGV[2], 'view_at', ARGV[4], 'view_seconds', ARGV[5])
if tonumber(state[1] or 0) == revision then redis.call('SREM', KEYS[3], ARGV[1]) end
return 1
