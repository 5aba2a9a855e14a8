-- Describes many of the index's lists in one call.
--
-- KEYS  1 postings, 2 the counters that stand for those of cold sessions
-- ARGV  1 how many postings to return from each list; then the names of the lists
--
-- Returns a string for each list: its size, its oldest posting and its latest ones, a line each.
local described = {}
for index = 2, #ARGV do
  local from, to = '[' .. ARGV[index] .. '|', '(' .. ARGV[index] .. '}'
  local latest = redis.call('ZREVRANGEBYLEX', KEYS[1], to, from, 'LIMIT', 0, ARGV[1])
  local size, oldest = #latest, latest[#latest] or ''
  if size == tonumber(ARGV[1]) then
    size = redis.call('ZLEXCOUNT', KEYS[1], from, to)
    oldest = redis.call('ZRANGEBYLEX', KEYS[1], from, to, 'LIMIT', 0, 1)[1]
  end
  size = size + (redis.call('HGET', KEYS[2], ARGV[index]) or 0)
  described[index - 1] = string.format('%d\n%s\n', size, oldest) .. table.concat(latest, '\n')
end
return described
