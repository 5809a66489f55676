# Model-labelled. A fact is: kind | subject | question | each message that the answer needs.
facts:
  - direct | gyms | What is my locker combination? | They gave me a new locker at the gym, and the combination is 7731.
  - direct | flights | Which seat did I get for Lisbon? | Checked in for Lisbon and got seat 14F, by the window.
  - reworded | pets | What is our dog called? | We picked up the spaniel on Sunday and named her Biscuit.
  - reworded | commuting | How do I get to the office? | Sold the car, so now I cycle to work every day.
  - reworded | careers | What does my sibling do for a living? | My brother finally qualified as an electrician.
  - reworded | home repairs | What went wrong with the plumbing? | The pipe under the sink burst and soaked the whole floor.
  - request | reading | Suggest a book. | I only read on a tablet, paper is too heavy for my wrists.
  - request | cooking | Give me an idea for dinner tonight. | I have been vegetarian for ten years and mushrooms make me gag.
  - request | exercise | Plan a workout for me. | The surgeon said no running or jumping until my knee has healed.
  - request | holidays | Find me somewhere to go in August. | I am terrified of planes, so I only ever travel by train.
  - changed | renting | How much is my rent? | The rent on the flat is 900 a month. | The landlord wrote again, from June he wants 1,040.
  - changed | deadlines | When is my thesis due? | I have to hand in the thesis on 3 March. | My supervisor agreed to move the submission to 20 April.
  - changed | running | What is my best time for 5 km? | Ran 5 km in 27:10, a personal best. | Beat my record at the park run with 25:48!
  - changed | phones | Which phone do I have? | I use an old Pixel 5. | The screen died, so I switched to a Fairphone.
  - several | travel | Which countries have I visited? | Just back from a week in Portugal. | Kyoto in the autumn was the highlight of our trip to Japan. | We drove all round Iceland last summer.
  - several | music | Which instruments do I play? | My cello teacher wants more scales. | Dug out the old clarinet and can still do it. | I accompany the choir on the piano.
  - several | cycling | How much have I spent on the bike? | New brake pads for the bike cost me 35. | Paid 120 for a helmet and lights. | The shop charged 60 to true the rear wheel.
  - several | health | What am I allergic to? | Penicillin gives me a terrible rash. | Had to leave early, their cat made my eyes swell shut.
  - chatter | networks | By the way, what was the wifi password? | I changed the wifi password to mango-tree-42.
  - chatter | dentists | Anyway, who is my dentist? | Registered with Dr Okafor on Mill Lane for my teeth.
  - chatter | gardening | oh and where did i put the spare key | The spare key for the greenhouse is under the blue flowerpot.
  - chatter | birthdays | When was Nan born, again? | My grandmother turns ninety on 12 October.
  - narrated | castles | I give the guards the password. | The password for the guards is bitter rowan.
  - narrated | sailing | "Who has the compass now?" | I handed the silver compass to Brannoch for safe keeping.
subjects:
  [sleep, saving money, photography, coffee, chess, painting, camping, tidying, languages, films, baking, meetings]
# One of each list makes an everyday message, a reply, or a paragraph of advice.
everyday:
  - ["This morning ", "Yesterday ", "After work ", "lol ok so ", "At the weekend ", "ngl "]
  - [
      "I went for a walk",
      "we had lunch with friends",
      "I watched a film",
      "I cleaned the flat",
      "I did the shopping",
      "my sister rang",
      "the bus was late again",
      "I read the news",
      "I tried a new cafe",
      "we sat in the park",
    ]
  - [
      " and it was lovely.",
      ", kinda meh tbh.",
      " and now I am worn out.",
      ", which took ages.",
      " haha.",
      ", same as ever.",
    ]
replies:
  - ["That sounds nice. ", "omg ", "Thanks for telling me. ", "Fair enough. "]
  - ["Get some rest.", "Hope tomorrow goes well.", "How did you feel after?", "same here lol"]
asking:
  - ["Any tips on @?", "I keep thinking about @. Where would you start?", "What do people get wrong about @?"]
advice:
  - [
      "With @, it helps to start small. ",
      "Many people ask about @. ",
      "There is no single right way with @. ",
      'A common worry is this: "%" ',
      "Cost matters a great deal in @. ",
    ]
  - [
      "Write down what works, so that you can repeat it. ",
      "Compare two or three options before you decide. ",
      "Set aside a fixed time each week. ",
      "Ask someone who has done it before. ",
    ]
  - [
      "Change one thing at a time, or you cannot tell what helped. ",
      "Borrow what you need until you know what matters. ",
      "Leave some room for the unexpected. ",
    ]
  - [
      "Most mistakes in @ are easy to mend.",
      "It gets easier once it is a habit.",
      "Look back after a month and adjust.",
    ]
