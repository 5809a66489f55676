# Model-labelled. The format is that of tune/en.yaml.
facts:
  - direct | los coches | ¿Cuál es la matrícula de mi furgoneta? | Ya tengo la furgoneta, con matrícula 4821 KLM.
  - direct | los hoteles | ¿En qué habitación nos alojamos en Cádiz? | En Cádiz nos dieron la habitación 312, con vistas al mar.
  - reworded | las mascotas | ¿Qué animal tengo en casa? | Adopté una gata atigrada que se llama Trufa.
  - reworded | el trabajo | ¿A qué se dedica mi pareja? | Mi novia es enfermera en el turno de noche.
  - reworded | la salud | ¿Qué lesión tuve? | Me torcí el tobillo bajando las escaleras del metro.
  - reworded | los estudios | ¿Qué idioma estoy aprendiendo? | Me he apuntado a clases de alemán los martes.
  - request | los postres | Recomiéndame un postre. | Soy diabético y no puedo tomar azúcar.
  - request | el cine | Elige una película para esta noche. | Odio el terror, luego no duermo en una semana.
  - request | las bebidas | Sugiere algo de beber para la fiesta. | Dejé el alcohol hace tres años.
  - request | la ropa | Búscame un jersey. | La lana me pica muchísimo, solo uso algodón.
  - changed | los sueldos | ¿Cuánto gano al mes? | Mi sueldo es de 1.600 al mes. | Me han ascendido y ahora cobro 1.950.
  - changed | las bodas | ¿Cuándo es la boda? | La boda será el 9 de mayo. | Al final nos casamos el 20 de junio, la finca estaba ocupada.
  - changed | las mudanzas | ¿Dónde vivo? | Vivo en Zaragoza, cerca del río. | Ya terminé la mudanza a Bilbao.
  - changed | las medicinas | ¿Qué dosis tomo? | Tomo una dosis de 20 mg cada mañana. | La doctora me subió las pastillas a 40 mg.
  - several | el deporte | ¿Qué deportes practico? | Los lunes juego al pádel. | Hoy nadé cuarenta largos. | Tengo partido de baloncesto con los del barrio.
  - several | los huertos | ¿Qué he plantado? | Planté tomates en el balcón. | Ya brotó la albahaca que sembré. | Puse un limonero en una maceta grande.
  - several | las averías | ¿Qué electrodomésticos se me han roto? | La lavadora dejó de centrifugar. | Ahora es la nevera la que no enfría.
  - several | la familia | ¿Cómo se llaman mis hijos? | Mi hija Inés empieza el instituto. | Al pequeño, Mateo, se le cayó un diente.
  - chatter | las alarmas | Por cierto, ¿cuál era el código de la alarma? | El código de la alarma es 5093.
  - chatter | los viajes | oye y donde guarde el pasaporte | Guardé el pasaporte en el cajón de la cómoda.
  - chatter | los talleres | ¿Quién me arregló el coche? | El mecánico, Eusebio, me cambió el embrague.
  - chatter | los préstamos | ¿Cuánto me debe Rocío? | Le presté 250 euros a Rocío.
  - narrated | las cuevas | Pronuncio el conjuro ante la puerta. | El conjuro que abre la cripta es luna de sal.
  - narrated | los piratas | «¿Dónde enterramos el cofre?» | Enterré el cofre bajo la higuera del faro.
subjects:
  [
    el sueño,
    el ahorro,
    la fotografía,
    el café,
    el ajedrez,
    la pintura,
    la acampada,
    el orden,
    la lectura,
    el pan,
    las reuniones,
    el baile,
  ]
everyday:
  - ["Esta mañana ", "Ayer ", "Después del curro ", "jaja pues ", "El finde ", "buah tío "]
  - [
      "di un paseo",
      "comimos con amigos",
      "vi una serie",
      "limpié el piso",
      "hice la compra",
      "llamó mi hermana",
      "el bus llegó tarde",
      "leí las noticias",
      "probé un bar nuevo",
      "estuvimos en el parque",
    ]
  - [
      " y estuvo genial.",
      ", un rollo la verdad.",
      " y estoy agotado.",
      ", tardé un montón.",
      " jeje.",
      ", como siempre.",
    ]
replies:
  - ["Suena bien. ", "madre mía ", "Gracias por contármelo. ", "Vale. "]
  - ["Descansa un poco.", "Ojalá mañana vaya bien.", "¿Y qué tal después?", "yo igual jaja"]
asking:
  - ["¿Algún consejo sobre @?", "No dejo de pensar en @. ¿Por dónde empezarías?", "¿En qué se equivoca la gente con @?"]
advice:
  - [
      "Con @ conviene empezar poco a poco. ",
      "Mucha gente pregunta por @. ",
      "No hay una sola forma de abordar @. ",
      "Una duda habitual es esta: «%» ",
      "El coste importa mucho en @. ",
    ]
  - [
      "Apunta lo que funciona para poder repetirlo. ",
      "Compara dos o tres opciones antes de decidir. ",
      "Reserva un rato fijo cada semana. ",
      "Pregunta a alguien con experiencia. ",
    ]
  - [
      "Cambia una cosa cada vez, o no sabrás qué ayudó. ",
      "Pide prestado lo necesario al principio. ",
      "Deja margen para los imprevistos. ",
    ]
  - [
      "Casi todos los errores con @ tienen arreglo.",
      "Es más fácil cuando ya es costumbre.",
      "Revisa al cabo de un mes y ajusta.",
    ]
