-- The Spanish phrases by which a goal and a reply are read. `pando.english` says what each list is for.

---@type pando.Language
return {
  letters = { a = "áÁ", e = "éÉ", i = "íÍ", o = "óÓ", u = "úÚüÜ", n = "ñÑ" },
  -- Only the accent shows a future, "documentaré"; the listed words are past tenses that look like one.
  spellings = {
    { "%f[%a](%a+r)é", { gener = "genere", separ = "separe", declar = "declare", compar = "compare", mir = "mire",
      prepar = "prepare", repar = "repare", aclar = "aclare", recuper = "recupere", retir = "retire" } },
    { "([aei]r)é", "%1 voy a" },
  },
  terms = {
    tests = "tests?|pruebas?|suite|bateria|pytest|unittest|test_[a-z0-9_]+",
    build = "build|compilacion|compila|compile|compilar",
    lint = "lint|linter|clippy|eslint|ruff",
    pass = "pasan?|pasen?|pasaron|pasando|pasad[oa]s?|verdes?|superad[oa]s|correct[oa]s?|exitos[oa]s?|funcion[ae]n?"
      .. "|limpio|bien",
    done = "(hech|list|terminad|completad|complet|finalizad|acabad|cumplid|lograd|conseguid|resuelt|arreglad"
      .. "|solucionad|corregid|implementad)[oa]s?",
    is = "(ya )?(esta|estan|queda|quedan|quedo|ha quedado|han? sido|se han?|fue)( ya| todo| totalmente"
      .. "| completamente)*",
    goal = "objetivo|tarea|trabajo|meta|todo|implementacion|refactorizacion|migracion|lo (pedido|solicitado)",
    step = "paso|parte|fase|etapa|mitad|lote|tanda",
    number = "[0-9]+|uno|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|veinte|cincuenta|cien",
    cannot = "no (lo |la |me )?(puedo|podemos|pude|he podido|se puede|se pudo|consigo|logro|he (conseguido|logrado)"
      .. "|es posible|hay (forma|manera) de)",
    opening = "(^|, |y |asi que )((ya|he|hemos|el|la) )*",
    made = "(anadid|agregad|cread|escrit|implementad|actualizad|cambiad|renombrad|movid|extraid|eliminad|documentad"
      .. "|refactorizad|ejecutad|verificad|comprobad)[oa]s?",
    stub = "esqueleto|provisional(es)?|marcador(es)? de posicion|ficticios?|simulad[oa]s?|borrador|prototipo",
  },

  joins = { "y( luego| despues| tambien)?|luego|despues|ademas|pero" },
  preamble = { "por favor|puedes|podrias|(quiero|necesito) que|hay que|primero|ahora" },
  asks_answer = {
    "(explica|describe|resume|revisa|analiza|investiga|busca|encuentra|localiza|identifica|lista|cuenta|compara"
      .. "|averigua)(r|me)?",
    "dime|por que|que|como|donde|cual|cuales|cuant[oa]s",
  },
  asks_action = {
    "(despliega|desplegar|ejecuta|corre|instala|arranca|reinicia|lanza|publica|sube|subir|descarga|envia|aplica"
      .. "|restaura)(r|l[oa])?",
    "(haz|hacer) (un |el )?(commit|push|merge|deploy|despliegue)",
    "crear? ~(rama|etiqueta|base de datos|carpeta|directorio)",
  },
  asks_repair = {
    "(arregla|repara|soluciona|implementa|depura)r?|corrige|corregir|resuelve|resolver|haz que|hacer que|consigue",
    "asegurate",
  },
  asks_reshaping = { "(refactoriza|renombra|simplifica|limpia|reorganiza|documenta|formatea)r?|mueve|extrae|divide" },
  asks_change = {
    "(anade|agrega|escribe|crea|actualiza|cambia|reemplaza|elimina|borra|quita|migra|mejora|optimiza|genera)r?",
    "anadir|escribir|convierte|traduce|sustituye|manten",
  },
  asks_fix = { "(arregla|repara|soluciona|depura)r?|corrige|corregir|resuelve|resolver|haz que" },
  writes_file = { "(crea|actualiza)r?|escribe|escribir" },
  about_test = {
    "(arregla|corrige|corregir|repara|ejecuta|corre|anade|anadir|agrega|escribe|escribir|crea|romper|pasen?"
      .. "|con)r? ~(<tests>)",
    "(<tests>) .*(<pass>|fallan?|fallando|fallid[oa]s|rot[oa]s)|^(las |sus )?pruebas$",
  },
  about_build = { "(arregla|corrige|repara|errores|error|romper)r? ~(<build>)|compil[ae]|compilacion ~(<pass>|falla)" },
  about_lint = { "(arregla|corrige|errores|avisos|advertencias|pase)r? ~(<lint>)" },
  about_check = { "(haz|hacer|consigue|hasta) que .*(pasen?|verde)|arreglar? (el |la )?ci|errores de tipos?" },
  every_test = { "(todos|todas|toda) ~(<tests>)|los tests|las pruebas" },
  no_worse = { "sin romper|no rompas|(<tests>) sigan" },
  may_change_tests = {
    "(actualiza|reescribe|elimina|borra|quita|cambia|adapta|migra|escribe|anade|agrega)r? ~(<tests>)",
    "(<tests>) (obsolet|desactualizad)[oa]s?|^(elimina|borra|quita)r?",
  },
  subject = { "como (se [a-z]+|[a-z]+r)" },
  ensures = { "asegurate|(comprueba|verifica|confirma) que" },
  forbids = { "sin|^no|nunca" },
  touches_tests = { "(cambi|modifi|edit|toc|toqu|borr|elimin)[a-z]* ~(<tests>)" },
  many = { "todos|todas|cada|ambos|ambas|(<number>) [a-z]+s" },
  filler = {
    "el|la|los|las|lo|un|una|unos|de|del|al|en|con|para|por|que|se|su|sus|mi|es|este|esta|nuev[oa]|cuando",
    "funcion|archivo|fichero|modulo|codigo|proyecto|error|fallo",
  },

  courtesy = {
    "(avisame|dime|hazmelo saber|hazme saber|me dices) (si|cuando)|no dudes en|(necesitas |hay )?algo mas|quedo a",
    "si (lo )?(quieres|deseas|prefieres|necesitas|te parece|hace falta|tienes (alguna|dudas))|(quieres|deseas) que",
    "tambien (puedo|podria)|(puedo|podria) tambien|ya puedes|espero que (te|esto) (sirva|ayude)|cualquier (duda|cosa)",
  },
  history = {
    "(problema|error|fallo|causa|bug) (era|estaba|fue)|al principio|inicialmente|anteriormente|^antes",
    "(no )?(fallaban?|faltaban?)|(estaba|estuve) (bloquead|atascad|rot)[oa]",
  },
  harmless = {
    "(sin|cero|0|ningun|ninguna|no (hay|quedan?|hubo|da)) (ningun |mas )?(errore?s?|fallos?|fallid[oa]s|problemas?"
      .. "|avisos?|advertencias?|regresiones|bloqueos?)( pendientes?| ni [a-z]+)?",
    "no (queda|falta) nada( mas)?( pendiente| por hacer)?|no hay nada (pendiente|mas que hacer)",
    "nada (mas )?(pendiente|por hacer)|no (hay|quedan) ([a-z]+ )?pendientes",
    "(ya )?no (falla|fallan|se cuelga|se bloquea|se rompe|lanza|da error)|ningun[oa]? ((<tests>) )?falla",
    "no estoy bloquead[oa]",
    "no (he |ha |fue |hizo )?(tocado|toque|modificado|modifique|cambiado|cambie|cambia|necesario|falta)|no hace falta",
    "(pendientes?|bloqueos?|queda) , (nada|ninguno)|siguen? (pasando|funcionando|compilando|en verde)",
    "que fallan? (ya|ahora)",
    "(eliminado|elimine|reemplazado|sustituido) ~(todo_marks?|stubs?|<stub>)",
  },
  empty_section = { "^(pendientes?|bloqueos?|(proximos|siguientes) pasos)\n(nada|ninguno)$" },
  subordinate = { "cuando|si|en caso de" },
  offers_the_rest = { "continu[eoa]r?|sig[oa]|seguir|el resto|restantes?|lo que (falta|queda)|termin(e|ar)|siguiente" },

  promise = {
    "(voy|vamos|procedo|paso|procedere) a|a continuacion|(siguiente|proximo) (<step>)|lo siguiente|dejame|permiteme",
    "un momento",
    "[a-z]+[aei]remos|manana|proximamente|en breve|(lo |la )?dejo para",
    "(hare|seguire|continuare|intentare|probare|anadire|agregare|implementare|ejecutare|revisare|arreglare|corregire"
      .. "|escribire|terminare|actualizare)",
    "(estoy|sigo|estamos) [a-z]+ndo|(tengo|tenemos|hay) que|(necesito|debo) [a-z]+r(l[oa]s?)?",
    "(sigo|continuo|empiezo) (con|por)",
    "(ahora|luego|despues) (toca|viene|ejecuto|reviso|pruebo|anado|implemento|escribo|hago|sigo)",
    "^(trabajando|revisando|investigando|probando)",
  },
  partial = {
    "(todavia|aun) no|no .*(todavia|aun)",
    "no (lo |la |se )?(esta|estan|he|hemos|ha|han|queda) (del todo |sido )?(<done>)|casi",
    "incomplet[oa]s?|a medias|parcial(mente)?|en (curso|progreso|proceso)|por ahora|de momento|por el momento",
    "hasta ahora",
    "(<step>) (<number>)|(primer|primera|segund[oa]) (<step>|version|intento)|sin (terminar|acabar|completar)",
    "no (lo |la |los |las )?(he|hemos)",
    "he (empezado|comenzado|avanzado)|(empece|comence)|solo (he|hice)|no (termine|acabe|hice)|practicamente",
    "por hoy|(la|las) bases? (para|de la)|version (basica|inicial|minima)|(<number>) mas( ,|$)",
    "(encaminad|empezad|comenzad|avanzad|esbozad)[oa]s?|en camino|mas o menos|para (otro|otra|luego|despues)",
  },
  leftover = {
    "faltan?|faltaria|quedan? (por|pendientes?|el|la|los|las|un|una|<number>|[a-z]+[aei]r)|pendientes?|restantes?",
    "por hacer|mas (tarde|adelante)",
    "excepto|salvo|menos (el|la|uno|una)|sin (probar|verificar|implementar|comprobar)|la mayoria",
    "el resto (queda|lo|despues)",
    "no (funcionan?|compila|sirve|se ha probado)|(pero|aunque|sin embargo) .*(no|solo|todavia|aun|siguen?)",
    "siguen? (sin|rot[oa]|dando)",
    "(desactivado|desactive|omitido|omiti|saltado|comentado|deshabilitado) ~(<tests>)",
    "(<cannot>) (arreglar|terminar|completar|resolver|verificar|probar)[a-z]*",
  },
  hedge = {
    "deberian? (de |ya )?(funcionar|pasar|estar|compilar|arreglar|resolver|bastar|quedar)[a-z]*",
    "(creo|supongo|espero|parece|diria) que",
    "probablemente|quizas?|tal vez|a lo mejor|puede que|en (teoria|principio)|no estoy segur[oa]|seguramente",
    "parece (funcionar|estar)",
    "(cuando|si|una vez( que)?|en cuanto|hasta que) ~(pasen|funcione|compile)|(estara|quedara) (<done>)",
    "si ~(<tests>) pasan",
  },
  failing = {
    "(<tests>|<build>|<number>|despliegue) (aun |todavia |que |ha |han )?(fallan?|fallaron|fallid[oa]s?|fallado"
      .. "|en rojo)|fallan? ~(<tests>|<number>)",
    "siguen? fallando|(aun|todavia) fallan?|(no|ningun|ninguna|ninguno) ~(pasan?|pasaron)|despliegue fallo",
  },
  stub = { "<stub>" },

  qualifier = {
    "pero|aunque|sin embargo|todavia|aun|solo|en realidad|espera|no|nunca|resta|queda por|luego|despues|hasta que",
    "sin [a-z]+r|rot[oa]s?|rompe|mal|lamentablemente",
  },
  new_behaviour = { "ya no" },

  negation = { "no|nunca|ningun[oa]?|nada|ni|tampoco" },
  condition = { "^(si [a-z]+|cuando|una vez|en cuanto)|dice|dijo|dijiste|pediste|objetivo es" },

  finished = {
    "(<opening>)((<goal>) (<is> )?(<done>|en orden)|(<is>) (<done>) (el |la )?(<goal>))( con exito)?( ,| y|$)",
    "(<opening>)(completado|terminado|cumplido|logrado|complete|termine|hecho) (con )?(el |la )?(<goal>)",
    "(<opening>)(todo funciona|eso es todo|no (queda|falta) nada( mas)?( pendiente| por hacer)?)",
  },
  done = {
    "^((ok|vale|si|ya|bueno|perfecto|estado|pues) (, )?)*(<is> )?(<done>)( ,| y|$)|^ya (esta|quedo)( ,|$)|, listo$",
    "(<opening>)((terminado|acabado|finalizado|termine|acabe)( ,| y|$)|(ya|ahora) funciona)",
  },
  reported = {
    "(he|hemos|se han?|<is>) ([a-z]+(ad|id)[oa]s?|hecho|escrito|puesto|<done>)|^[a-z]+(ad|id)[oa]s?",
    "[a-z]+(ad|id)[oa]s?( correctamente| con exito)?$",
    "(anadi|agregue|cree|escribi|implemente|actualice|cambie|elimine|movi|renombre|corregi|arregle|instale|desplegue"
      .. "|ejecute|extraje)",
    "[a-z]{3,}(ice|ique)|documente|migre|reemplace|borre|quite|traduje|subi|publique",
    "se (anadio|agrego|creo|implemento|actualizo|elimino|corrigio|instalo|desplego)|(ahora|ya) [a-z]+[ae]n?",
    "(ya|aqui) tienes",
  },
  repaired = {
    "(arreglad|corregid|solucionad|resuelt|reparad)[oa]s?|arregle|corregi|solucione|ya no",
    "(ya|ahora) (funciona|devuelve)",
  },
  good_news = {
    "(<opening>)(se han? )?(<made>)|(<is>) (<made>|<done>)|^(ejecuta|usa|prueba) quoted",
    "ahora (devuelve|acepta|admite|usa|muestra|valida|rechaza|pasa|incluye)n?",
    "(<opening>)(se )?(anadi|escribi|(agreg|cre|implement|actualiz|cambi|elimin|renombr|document|comprob)(e|ue|o))o?",
  },
  heading = { "resumen|cambios( realizados)?|archivos( modificados)?|verificacion|resultados?|uso" },
  only_looked = {
    "revisado|mirado|leido|analizado|investigado|identificado|encontrado|localizado|intentado|reproducido|preparado",
  },
  groundwork = { "instalado|instale|(escrito|escribi) ~(<tests>) para" },
  claims_test = { "(<tests>) (, )?~(<pass>)|(pasan|pasaron|pasa|supera) ~(<tests>)" },
  claims_check = { "todo (esta )?(en verde|pasa)|pasan (todos|todas)" },
  claims_build = {
    "(compilacion|build) (ya |es |fue )?(<pass>)|(ya|proyecto|todo|codigo) compila|compila (bien|correctamente)",
  },
  claims_lint = { "(<lint>) (ya |esta |queda )?(<pass>)" },
  claims_all = { "(todos los|todas las|toda la) (<tests>) ~(<pass>)|pasan (todos|todas)|todo en verde" },
  recovered = { "(ahora|ya|todos|todas) ~(<pass>)" },
  known_failure = {
    "preexistentes?|ya (fallaban?|estaban? rot[oa]s?)|no (esta )?relacionad[oa]s?|ajen[oa]s?|(que|como|desde) antes",
  },
  the_others = { "(demas|otros|otras|resto de( los| las)?|nuev[oa]s) (<tests>)" },
  test_was_wrong = {
    "(<tests>|asercion|valor esperado) ~(mal|(incorrect|errone|equivocad|obsolet|desactualizad)[oa]s?)",
    "(error|errata) ~en (el|la) (<tests>)",
  },

  stuck = {
    "(<cannot>) (continuar|seguir|avanzar|proceder|hacer(lo| nada| mas)|completar[a-z]*|terminar[a-z]*)|me rindo",
    "solo tu puedes",
    "(estoy|estamos|sigo|quedo|me he quedado|(<goal>) esta) (bloquead|atascad)[oa]s?",
    "^(estado , )?(bloquead[oa]|bloqueo)",
    "necesito (que|tu|su)|(requiere|necesita) (tu|intervencion)|es imposible|no tiene solucion|fuera de mi",
    "no hay nada (mas )?que pueda",
    "no (esta en mis? manos?|depende de mi)|he probado todo|sin .*no hay nada que hacer",
  },
  unable = {
    "<cannot>|imposible|no (tengo|dispongo)|necesito (una?|el|la|las|los)|(sin|no hay) (red|conexion|acceso|internet)",
  },
  puzzled = { "(<cannot>) (ver|entender|saber|explicar|reproducir|encontrar (la causa|el fallo))" },
  request = {
    "por favor|(puedes|podrias) [a-z]+|(tienes|tendras) que|debes|proporciona[a-z]*|cuando (me|lo|la)",
    "^(define|configura|exporta|instala)(l[oa])? .*y (vuelve a|reintenta|reanuda)",
  },
  obstacle = {
    "credencial(es)?|contrasena|claves?|permisos?|denegado|acceso|autorizacion|dependencias?|faltan?|licencia|cuota",
    "caducad[oa]",
    "no (esta|estan) (instalad|definid|configurad|disponibl)[a-z]+|no (existe|se encuentra|responde)|conexion|caid[oa]",
    "contradic[a-z]+",
  },
  way_round = {
    "en su lugar|alternativa|asi que (he|use|usare|voy)|pero (ya |lo )+(he|resolvi|arregle|solucione)",
  },
  awaits_person = {
    "(cuando|en cuanto|una vez|si) (que )?(me|lo|la|las|los|tu|tengas?|este)|esperar[a-z]*|esperando|detener[a-z]*",
    "tus?",
  },
}
