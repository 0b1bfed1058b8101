// Gives the divider each case of cases.memh, and prints its answers as TestFloat's lines.
module bench;
  parameter CASES = 4096;
  reg [55:0] cases [0:CASES-1];  // a, b, and the model's result and flags, which are not needed
  reg [15:0] a, b;
  wire [15:0] result;
  wire [4:0] flags;
  integer i;

  divider unit(a, b, result, flags);

  initial begin
    $readmemh("cases.memh", cases);
    for (i = 0; i < CASES; i = i + 1) begin
      {a, b} = cases[i][55:24];
      #1 $display("%h %h %h %h", a, b, result, flags);
    end
  end
endmodule
