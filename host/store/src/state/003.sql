-- Plan mode and a goal's objective become fields of a message. Older conversations had them only in its wording.
UPDATE items SET item = json_set(item, '$.plan_mode', json('true'))
WHERE json_valid(item) AND item ->> 'type' = 'user' AND NOT item ->> 'by_person'
  AND instr(item ->> 'text', '[Plan mode is on: read and plan, and change nothing.]') = 1;

UPDATE items SET item = json_set(item, '$.plan_mode', json('false'))
WHERE json_valid(item) AND item ->> 'type' = 'user' AND NOT item ->> 'by_person'
  AND instr(item ->> 'text', '[Plan mode is off.]') = 1;

UPDATE items SET item = json_set(
    item, '$.objective', substr(item ->> 'text', 7, instr(item ->> 'text', char(10, 10) || 'Nobody is watching') - 7))
WHERE json_valid(item) AND item ->> 'type' = 'user' AND item ->> 'by_person'
  AND instr(item ->> 'text', 'Goal: ') = 1 AND instr(item ->> 'text', char(10, 10) || 'Nobody is watching') > 0;
